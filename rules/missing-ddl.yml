id: missing-ddl
severity: warning
summary: An INSERT into a table that nothing creates
explanation: |
  An INSERT fails if its table is not there. The rule speaks only of databases whose other tables have DDL or stand in
  the export of the metastore, since a team may keep the DDL of some databases elsewhere. It offers a CREATE TABLE that
  fits the query, and the nearest name in case of a typing mistake.
bad:
  ddl/ads.sql: |
    CREATE TABLE ads.revenue (region STRING, paid DOUBLE);
  daily/refunds.sql: |
    INSERT OVERWRITE TABLE ads.refunds
    SELECT region, count(*) AS refunds FROM ods.refunds GROUP BY region;
good:
  ddl/ads.sql: |
    CREATE TABLE ads.revenue (region STRING, paid DOUBLE);
    CREATE TABLE ads.refunds (region STRING, refunds BIGINT);
  daily/refunds.sql: |
    INSERT OVERWRITE TABLE ads.refunds
    SELECT region, count(*) AS refunds FROM ods.refunds GROUP BY region;
