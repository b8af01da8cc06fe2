id: unsafe-schema-change
severity: error
summary: A change of a table that no ALTER can make rightly
explanation: |
  ALTER appends a column, and INSERT goes by position. So a column that the DDL adds in the middle gets another column's
  values. Nor can an ALTER narrow a type or change the partitions, and most formats can neither drop nor rename a column.
  With `--base`, the rule reports such a change, the INSERTs that it would break, and a safe way.
  [Schema changes](schemas.md) says what each format can do. The rule also finds a task that adds, renames or drops a
  column on every run, which works only on the first.
bad:
  daily/orders.sql: |
    ALTER TABLE dwd.orders ADD COLUMNS (tax DOUBLE);
    INSERT OVERWRITE TABLE dwd.orders SELECT id, tax FROM ods.orders;
good:
  ddl/dwd.sql: |
    CREATE TABLE dwd.orders (id BIGINT, tax DOUBLE);
  daily/orders.sql: |
    INSERT OVERWRITE TABLE dwd.orders SELECT id, tax FROM ods.orders;
