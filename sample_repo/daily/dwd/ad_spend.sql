-- 广告花费: all networks together.
INSERT OVERWRITE TABLE dwd.ad_spend PARTITION (dt = '${ds}')
SELECT campaign_id, sum(spend) AS spend
FROM vendor.ad_spend
WHERE dt = '${ds}'
GROUP BY campaign_id;
