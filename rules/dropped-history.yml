id: dropped-history
severity: warning
summary: A DROP that loses earlier days each night
explanation: |
  A script that drops a partitioned table and then fills one day leaves only that day. One that drops a table
  and then reads it finds it empty.
bad:
  daily/orders.sql: |
    DROP TABLE IF EXISTS dwd.orders;
    CREATE TABLE dwd.orders (id BIGINT) PARTITIONED BY (dt STRING);
    INSERT OVERWRITE TABLE dwd.orders PARTITION (dt = '${ds}')
    SELECT id FROM ods.orders;
good:
  daily/orders.sql: |
    CREATE TABLE IF NOT EXISTS dwd.orders (id BIGINT) PARTITIONED BY (dt STRING);
    INSERT OVERWRITE TABLE dwd.orders PARTITION (dt = '${ds}')
    SELECT id FROM ods.orders;
