-- 会员等级: each day carries on from the day before.
-- Spark's own Parquet writer refuses to overwrite a table that it reads.
SET spark.sql.hive.convertInsertingPartitionedTable = false;
INSERT OVERWRITE TABLE dim.user_tiers PARTITION (dt = '${ds}')
SELECT u.user_id, u.tier, IF(old.tier = u.tier, old.since, '${ds}') AS since
FROM dim.users u
LEFT JOIN dim.user_tiers old ON old.user_id = u.user_id AND old.dt = date_format(date_sub('${ds}', 1), 'yyyy-MM-dd');
