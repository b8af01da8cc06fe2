-- 收入日报: the first thing that finance reads.
INSERT OVERWRITE TABLE ads.revenue PARTITION (dt = '${ds}')
SELECT today.region, today.orders, today.net, earlier.net AS net_day_before
FROM dws.net_sales today
LEFT JOIN dws.net_sales earlier ON earlier.region = today.region AND earlier.dt = date_sub('${ds}', 1)
WHERE today.dt = '${ds}';
