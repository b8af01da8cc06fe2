-- 用户维表: the newest snapshot.
INSERT OVERWRITE TABLE dim.users
SELECT user_id, region, tier, joined
FROM ods.users
WHERE dt = '${ds}';
