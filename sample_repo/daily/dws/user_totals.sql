-- 用户累计: the totals of the day before, plus the day's orders.
-- Spark's own Parquet writer refuses to overwrite a table that it reads.
SET spark.sql.hive.convertInsertingPartitionedTable = false;
INSERT OVERWRITE TABLE dws.user_totals PARTITION (dt = '${ds}')
SELECT user_id, sum(orders) AS orders, sum(paid) AS paid
FROM (
  SELECT user_id, orders, paid FROM dws.user_totals WHERE dt = date_format(date_sub('${ds}', 1), 'yyyy-MM-dd')
  UNION ALL
  SELECT user_id, 1, paid FROM dws.order_totals WHERE dt = '${ds}'
) days
GROUP BY user_id;
