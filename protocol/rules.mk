$(BUILD)/protocol/schema.o: schemas/protocol.json

.PHONY: generate-protocol check-generated check-generated-protocol
generate-protocol:
	python3 schemas/generate.py

check-generated: check-generated-protocol
check-generated-protocol:
	python3 schemas/generate.py --check
