-- One query a line, over the tables of test_spark.py.
SELECT * FROM h.a JOIN h.b USING (id, dt)
SELECT * FROM h.a FULL JOIN h.b USING (dt, id)
SELECT * FROM h.a NATURAL JOIN h.b
SELECT b.*, a.name FROM h.a a JOIN h.b b USING (id)
SELECT * FROM h.b LEFT SEMI JOIN h.a ON a.id = b.id
SELECT * FROM h.b ANTI JOIN h.a USING (id)
SELECT * FROM h.a JOIN h.b USING (id, dt) JOIN (SELECT x AS amount, y FROM h.v) v USING (amount)
SELECT * FROM h.a LATERAL VIEW explode(tags) t AS tag LATERAL VIEW OUTER explode(m) u AS k, v
SELECT * FROM h.b LATERAL VIEW posexplode(array(1, 2)) t
SELECT id, explode(m) AS (k, v) FROM h.a
SELECT id, explode(split(name, ',')) FROM h.a
SELECT id, posexplode(tags) AS (place, tag) FROM h.a
SELECT stack(2, id, name, 1, 'x') AS (n, label) FROM h.a
SELECT id, json_tuple(name, 'a', 'b') AS (one, two) FROM h.a
SELECT s.p, a.s.q, m['x'] AS x, transform(tags, t -> upper(t)) AS loud FROM h.a
SELECT * FROM (SELECT id, kind, amount FROM h.b) PIVOT (sum(amount) FOR kind IN ('x', 'y' AS why))
SELECT * FROM h.b PIVOT (sum(amount) AS total, max(amount) AS top FOR kind IN ('x', 'y'))
SELECT * FROM h.b UNPIVOT (value FOR what IN (amount, id))
SELECT * FROM h.v
SELECT * FROM h.b t (p, q, r, s)
SELECT * FROM VALUES (1, 2), (3, 4)
SELECT * FROM VALUES (1, 2) AS t (one, two)
SELECT id AS first, name FROM h.a UNION ALL SELECT amount, kind FROM h.b EXCEPT SELECT 1, 'x'
WITH one (k, n) AS (SELECT id, name FROM h.a), two AS (SELECT *, k + 1 AS next FROM one) SELECT * FROM two
WITH a AS (SELECT amount FROM h.b) SELECT * FROM (WITH a AS (SELECT amount AS renamed FROM a) SELECT * FROM a)
SELECT id, (SELECT max(amount) FROM h.b WHERE b.id = a.id) AS top, count(*) OVER (PARTITION BY dt) FROM h.a
SELECT * FROM h.v, LATERAL (SELECT kind FROM h.b WHERE b.id = v.x)
SELECT amount + 1 AS more, more * 2 AS twice FROM h.b
SELECT kind, dt, sum(amount) AS total, grouping(kind) AS level FROM h.b GROUP BY ROLLUP (kind, dt)
FROM h.b SELECT kind, amount AS `金额`
SELECT TRANSFORM (id, name) USING 'cat' AS (one, two) FROM h.a
SELECT h.b.amount, cast(id AS STRING), (kind) FROM h.b
SELECT * FROM range(3)
TABLE h.b
SELECT b.* FROM h.a a JOIN h.b b USING (dt, id)
SELECT b.* FROM h.b b LEFT JOIN h.a a USING (dt, id)
SELECT b.* FROM h.b b RIGHT JOIN h.a a USING (dt, id)
SELECT s.p, p + 1 AS next FROM h.a
