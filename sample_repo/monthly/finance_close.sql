-- 财务月结
INSERT OVERWRITE TABLE ads.finance_close PARTITION (month = '${month_start}')
SELECT region, sum(orders) AS orders, sum(net) AS net
FROM ads.revenue
WHERE dt BETWEEN '${month_start}' AND '${ds}'
GROUP BY region;
