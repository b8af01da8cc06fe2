-- 品类周报
INSERT OVERWRITE TABLE ads.category_week PARTITION (dt = '${ds}')
SELECT category, sum(sales) AS sales, sum(margin) AS margin
FROM dws.sku_sales
WHERE dt > date_sub('${ds}', 7) AND dt <= '${ds}'
GROUP BY category;
