id: insert-order
severity: error
summary: Columns that are swapped by position
explanation: |
  INSERT fills columns by position and ignores names, so swapped columns of one type give wrong numbers and no
  error. If the swap is meant, give each item the alias of the column that it lands in.
bad:
  ddl/orders.sql: |
    CREATE TABLE ods.orders (id BIGINT, amount DOUBLE, tax DOUBLE);
    CREATE TABLE dwd.orders (id BIGINT, amount DOUBLE, tax DOUBLE);
  daily/orders.sql: |
    INSERT OVERWRITE TABLE dwd.orders
    SELECT id, tax, amount FROM ods.orders;
good:
  ddl/orders.sql: |
    CREATE TABLE ods.orders (id BIGINT, amount DOUBLE, tax DOUBLE);
    CREATE TABLE dwd.orders (id BIGINT, amount DOUBLE, tax DOUBLE);
  daily/orders.sql: |
    INSERT OVERWRITE TABLE dwd.orders
    SELECT id, amount, tax FROM ods.orders;
