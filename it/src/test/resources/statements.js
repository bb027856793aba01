// Prints, for each SQL file named, what PostgreSQL's own parser finds in it:
// {"file": [[start, end, facts], ...]} in UTF-16 offsets, or null if it cannot parse the file.
const fs = require('fs');
const { parse } = require('libpg-query');
const { factsOf } = require('./facts.js');

const blank = (text) => text.replace(/[^\n]/g, ' ');

(async () => {
  const found = {};
  for (const file of process.argv.slice(2)) {
    // What psql or CREATE EXTENSION would have taken out, with every offset kept.
    const sql = fs.readFileSync(file, 'utf8')
      .replace(/(FROM stdin;\n)([^]*?^\\\.$)/gm, (all, head, data) => head + blank(data))
      .replace(/^\\(echo|c|connect) .*/gm, blank)
      .replace(/@[\w:]+@/g, (name) => 'x'.repeat(name.length));
    const bytes = Buffer.from(sql);
    let byte = 0;
    let unit = 0;
    const offset = (to) => {
      unit += bytes.toString('utf8', byte, to).length;
      byte = to;
      return unit;
    };
    const tree = await parse(sql).catch(() => null);
    found[file] = tree && (tree.stmts ?? []).map(({ stmt, stmt_location: start = 0, stmt_len: length }) =>
      [offset(start), offset(length ? start + length : bytes.length), factsOf(stmt)]);
  }
  console.log(JSON.stringify(found));
})();
