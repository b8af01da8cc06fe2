-- 用户分群
INSERT OVERWRITE TABLE dws.user_segments
SELECT user_id, CASE WHEN paid >= 300 THEN 'loyal' WHEN orders > 1 THEN 'returning' ELSE 'casual' END AS segment
FROM dws.user_totals
WHERE dt = '${ds}';
