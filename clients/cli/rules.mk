$(BUILD)/clients/cli/client_page.o: $(BUILD)/client.html
