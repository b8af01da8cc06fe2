-- 等级变动月报
INSERT OVERWRITE TABLE ads.tier_moves PARTITION (month = '${month_start}')
SELECT tier, count(*) AS users
FROM dim.user_tiers
WHERE dt = '${ds}' AND since >= '${month_start}'
GROUP BY tier;
