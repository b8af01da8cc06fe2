id: insert-arity
severity: error
summary: A select list and a target that differ in length
explanation: |
  The script would fail tonight. Static partition columns are not selected; dynamic ones come last.
bad:
  ddl/orders.sql: |
    CREATE TABLE ods.orders (id BIGINT, amount DOUBLE, tax DOUBLE);
    CREATE TABLE dwd.orders (id BIGINT, amount DOUBLE, tax DOUBLE);
  daily/orders.sql: |
    INSERT OVERWRITE TABLE dwd.orders
    SELECT id, amount FROM ods.orders;
good:
  ddl/orders.sql: |
    CREATE TABLE ods.orders (id BIGINT, amount DOUBLE, tax DOUBLE);
    CREATE TABLE dwd.orders (id BIGINT, amount DOUBLE, tax DOUBLE);
  daily/orders.sql: |
    INSERT OVERWRITE TABLE dwd.orders
    SELECT id, amount, tax FROM ods.orders;
