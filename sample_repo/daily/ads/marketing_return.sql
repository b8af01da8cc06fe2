-- 投放回报
INSERT OVERWRITE TABLE ads.marketing_return PARTITION (dt = '${ds}')
SELECT a.campaign_id, a.spend, coalesce(c.paid, 0) AS paid, coalesce(c.paid, 0) / a.spend AS return_on_spend
FROM dwd.ad_spend a
LEFT JOIN dws.campaign_sales c ON c.campaign_id = a.campaign_id AND c.dt = '${ds}'
WHERE a.dt = '${ds}';
