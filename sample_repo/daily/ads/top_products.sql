-- sqldag: {owner: supply}
-- 热销榜: the best three of each category.
INSERT OVERWRITE TABLE ads.top_products PARTITION (dt = '${ds}')
SELECT category, place, sku, sales
FROM (
  SELECT s.category, rank() OVER (PARTITION BY s.category ORDER BY s.sales DESC) AS place, s.sku, s.sales
  FROM dws.sku_sales s
  LEFT JOIN dwd.stock k ON k.sku = s.sku AND k.dt = '${ds}'
  WHERE s.dt = '${ds}'
) ranked
WHERE place <= 3;
