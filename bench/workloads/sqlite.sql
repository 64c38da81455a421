-- Reaches as much of SQLite as a page can: storage, the planner, numbers, text, dates and JSON.
PRAGMA synchronous = OFF;
PRAGMA auto_vacuum = INCREMENTAL;
PRAGMA page_size = 1024;
PRAGMA cache_size = 50;
PRAGMA foreign_keys = ON;

CREATE TABLE kind(id INTEGER PRIMARY KEY, name TEXT UNIQUE COLLATE NOCASE);
CREATE TABLE item(
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  kind INT REFERENCES kind ON DELETE CASCADE ON UPDATE CASCADE,
  n INT CHECK (n IS NOT NULL), x REAL, label TEXT, body BLOB,
  low INT GENERATED ALWAYS AS (n & 255) STORED);
CREATE TABLE tally(label TEXT PRIMARY KEY, hits INT DEFAULT 1) WITHOUT ROWID, STRICT;
CREATE TABLE log(what, id);
CREATE TRIGGER gone AFTER DELETE ON item WHEN old.id % 50 = 0
  BEGIN INSERT INTO log(what) VALUES (old.id); END;
CREATE VIEW totals AS SELECT kind, count(*) AS items, total(x) AS weight FROM item GROUP BY kind;

WITH RECURSIVE c(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM c WHERE i < 36)
INSERT INTO kind SELECT i, char(65 + i % 26, 223 + i, 8364 + i, 128512 + i) FROM c;
WITH RECURSIVE c(i, r) AS (
  SELECT 1, 12345 UNION ALL SELECT i + 1, (r * 1103515245 + 12345) % 2147483648 FROM c WHERE i < 20000)
INSERT INTO item(kind, n, x, label, body)
SELECT r % 37, ((r - 1073741824) << (i % 33)) >> (i % 29), (r - 1e9) / (i + 0.5),
  printf('%x-%04d', r % 4099, i % 97), iif(i % 100, CAST(r AS BLOB), zeroblob(r % 9000)) FROM c;

CREATE INDEX by_n ON item(n DESC, x);
CREATE INDEX by_label ON item(label COLLATE NOCASE, kind);
CREATE INDEX by_size ON item(length(body)) WHERE kind < 9;
ANALYZE;
SELECT * FROM sqlite_stat1 ORDER BY 1, 2;
INSERT INTO tally(label) SELECT substr(label, 1, 2) FROM item WHERE true
  ON CONFLICT DO UPDATE SET hits = hits + 1;
SELECT * FROM tally ORDER BY hits DESC, label LIMIT 30 OFFSET 3;
SELECT name, hex(name), unicode(substr(name, -1)), items, weight FROM totals JOIN kind ON id = kind;
SELECT low, min(n), max(n), avg(n), sum(n % 65537), count(DISTINCT label) FROM item GROUP BY 1;
SELECT a.id, b.id FROM item a JOIN item b ON a.label = b.label COLLATE NOCASE AND a.id < b.id
  WHERE a.kind IN (1, 5, 8) OR a.n BETWEEN -128 AND 127 ORDER BY 1, 2;
EXPLAIN QUERY PLAN SELECT * FROM item a, kind, item b WHERE a.kind = kind.id AND a.n = b.n AND b.x > 0;
EXPLAIN SELECT DISTINCT label FROM item WHERE n > 5 AND label LIKE 'a%' ORDER BY x LIMIT 7;
SELECT k.id, t.hits FROM kind k FULL JOIN tally t ON t.hits = k.id WHERE t.hits < 40 ORDER BY 1, 2;
SELECT low FROM item WHERE kind = 1 INTERSECT SELECT low FROM item WHERE x < 0 EXCEPT SELECT id FROM kind;
SELECT id, rank() OVER w, ntile(7) OVER w, lag(n, 2) OVER w, cume_dist() OVER w,
  sum(low) OVER (ORDER BY id RANGE BETWEEN 9 PRECEDING AND 3 FOLLOWING),
  group_concat(low) OVER (w ROWS 2 PRECEDING)
  FROM item WHERE id < 400 WINDOW w AS (PARTITION BY kind % 3 ORDER BY x);

WITH edge(v) AS (VALUES (0), (-1), (127), (128), (-129), (255), (32767), (-32769), (65536),
  (8388608), (2147483647), (-2147483649), (4294967296), (140737488355328), (9007199254740993),
  (9223372036854775807), (-9223372036854775807), (0.1), (-2.5), (1e19), (-1e308), (5e-324),
  ('12abc'), (' -7.5e2 '), ('0x10'), (x'31ff'), (NULL))
SELECT quote(a.v), quote(b.v), a.v + b.v, a.v * b.v, a.v / b.v, a.v % b.v, a.v << b.v, a.v & ~b.v,
  a.v < b.v, a.v = b.v, CAST(a.v AS INTEGER), CAST(a.v AS REAL), round(a.v, 2),
  printf('%d %u %,d %o %.3e %g %8.2f', a.v, a.v, a.v, a.v, a.v, b.v, b.v) FROM edge a, edge b;
SELECT upper(label), replace(label, '0', 'é'), instr(label, '-'), trim(label, '0123'),
  label GLOB '[a-f]*[^0]', label LIKE '_1%', hex(unhex(hex(label))), concat_ws('/', n, x)
  FROM item WHERE id % 199 = 0;
SELECT datetime(n % 4000000000, 'unixepoch'), strftime('%j %W %w %s %f', 2451545 + x / 1e4),
  date('2000-02-29', low || ' months', 'weekday 3'), timediff('2020-01-01', 2440000 + id)
  FROM item WHERE id % 211 = 0;
WITH doc(j) AS (
  SELECT jsonb_group_array(json_object('n', n, 'x', x, 's', label || char(10, 955), 'a', json_array(low, NULL)))
  FROM item WHERE id < 40)
SELECT fullkey, type, atom, j ->> '$[#-1].n' FROM doc, json_tree(jsonb_set(j, '$[2].a[0]', 1e100));
SELECT json_patch('{a: 0x7f, b: [.5, +1], c: "\ud83d\ude00"}', '{"b": null}'), json_pretty('[1,{"a":2}]');

PRAGMA journal_mode = WAL;
BEGIN;
UPDATE item SET body = zeroblob(low * 9), n = -n WHERE id % 7 = 0;
SAVEPOINT whole;
DELETE FROM item WHERE x > 0;
ROLLBACK TO whole;
DELETE FROM kind WHERE id % 4 = 1 RETURNING name;
COMMIT;
PRAGMA wal_checkpoint(TRUNCATE);
PRAGMA incremental_vacuum;
ALTER TABLE item RENAME COLUMN x TO mass;
ALTER TABLE log DROP COLUMN id;
SELECT sql FROM sqlite_schema ORDER BY name;
VACUUM;
PRAGMA integrity_check;
PRAGMA page_count;
SELECT count(*), total(n), total(mass), sum(length(body)), (SELECT count(*) FROM log) FROM item;
