// Reads code views as `wick code --json` prints them.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import Ajv from 'ajv';
import { ROOT, wickJson } from './processes.mjs';

const schema = JSON.parse(readFileSync(join(ROOT, 'schemas/code.schema.json'), 'utf8'));
const validate = new Ajv().compile(schema);

/** Every view in these files, checked against the schema. */
export async function codeViews(...files) {
  const json = await wickJson(['code', '--json', ...files]);
  assert.ok(validate(json), JSON.stringify(validate.errors));
  const { others = [], ...first } = json;
  return [first, ...others];
}

/** The source text of a place, or undefined if there is no place. */
export function textAt(view, index) {
  const place = view.places[index];
  return place && view.sources[place.source].text.slice(place.start, place.end);
}
