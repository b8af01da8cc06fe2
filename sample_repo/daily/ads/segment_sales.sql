-- 分群销售, by the segments of last Monday.
INSERT OVERWRITE TABLE ads.segment_sales PARTITION (dt = '${ds}')
SELECT coalesce(s.segment, 'new') AS segment, sum(t.paid) AS paid
FROM dws.order_totals t
LEFT JOIN dws.user_segments s ON s.user_id = t.user_id
WHERE t.dt = '${ds}'
GROUP BY 1;
