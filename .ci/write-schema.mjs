// Writes the JSON Schema of harness.config.json, from the flags of the built command.
import { writeFileSync } from 'node:fs';
import { buildSchema, SCHEMA_PATH } from '../dist/cli/config/settings.js';

writeFileSync(SCHEMA_PATH, `${JSON.stringify(buildSchema(), null, 2)}\n`);
