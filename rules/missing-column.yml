id: missing-column
severity: error
summary: A column that the table does not have
explanation: |
  The script would fail tonight. The rule fires only where every table that could hold the column has a certain
  schema, from a CREATE TABLE in the project.
bad:
  ddl/orders.sql: |
    CREATE TABLE ods.orders (id BIGINT, amount DOUBLE, tax DOUBLE);
    CREATE TABLE dwd.orders (id BIGINT, amount DOUBLE, tax DOUBLE);
  daily/orders.sql: |
    INSERT OVERWRITE TABLE dwd.orders
    SELECT id, amonut, tax FROM ods.orders;
good:
  ddl/orders.sql: |
    CREATE TABLE ods.orders (id BIGINT, amount DOUBLE, tax DOUBLE);
    CREATE TABLE dwd.orders (id BIGINT, amount DOUBLE, tax DOUBLE);
  daily/orders.sql: |
    INSERT OVERWRITE TABLE dwd.orders
    SELECT id, amount, tax FROM ods.orders;
