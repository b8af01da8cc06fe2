-- 缺货预警: what will run out within a week.
INSERT OVERWRITE TABLE ads.stock_alerts PARTITION (dt = '${ds}')
SELECT d.sku, p.title, d.days_left
FROM dws.stock_days d
JOIN dim.products p ON p.sku = d.sku
WHERE d.dt = '${ds}' AND d.days_left < 7;
