import { join } from 'node:path';
import { exec, read, ROOT } from '../support/exec';
import { folder } from '../support/folders';
import { describeWith } from '../support/programs';

describeWith('api-extractor')(
  'the reports, which `npm run reports` updates after a change that is meant',
  () => {
    const now = folder();
    beforeAll(async () => {
      const tsx = join(ROOT, 'node_modules/.bin/tsx');
      expect(await exec(tsx, [join(__dirname, 'writeReports.ts'), now])).toMatchObject({ status: 0 });
    });

    it.each(['api.md', 'cli.md'])('%s describes the build', (name) => {
      expect(read(now, name)).toBe(read(__dirname, `reports/${name}`));
    });

    it("show none of the runtime's own types", () => {
      expect(
        read(now, 'api.md').match(/^(class|interface|type) (Scope|Run|Bus|CallSettings)\b.*/gm),
      ).toBeNull();
    });
  },
);
