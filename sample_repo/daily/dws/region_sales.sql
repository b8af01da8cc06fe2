-- 地区销售汇总
INSERT OVERWRITE TABLE dws.region_sales PARTITION (dt = '${ds}')
SELECT region, count(*) AS orders, sum(paid) AS paid, sum(refunded) AS refunded
FROM dws.order_totals
WHERE dt = '${ds}'
GROUP BY region;
