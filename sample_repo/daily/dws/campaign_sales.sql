-- 活动销售汇总
INSERT OVERWRITE TABLE dws.campaign_sales PARTITION (dt = '${ds}')
SELECT campaign_id, count(*) AS orders, sum(paid) AS paid
FROM dws.order_totals
WHERE dt = '${ds}' AND campaign_id IS NOT NULL
GROUP BY campaign_id;
