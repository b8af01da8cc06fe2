-- 可售天数, at the pace of the last seven days.
CREATE TEMPORARY VIEW pace AS
SELECT sku, sum(quantity) / 7 AS per_day
FROM dws.sku_sales
WHERE dt BETWEEN date_sub('${ds}', 6) AND '${ds}'
GROUP BY sku;

INSERT OVERWRITE TABLE dws.stock_days PARTITION (dt = '${ds}')
SELECT s.sku, s.on_hand, s.on_hand / p.per_day AS days_left
FROM dwd.stock s
JOIN pace p ON p.sku = s.sku
WHERE s.dt = '${ds}';
