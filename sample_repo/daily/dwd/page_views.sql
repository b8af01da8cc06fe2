-- 浏览明细: one task for each channel; see `instances` in sqldag.yml.
INSERT OVERWRITE TABLE dwd.page_views PARTITION (dt = '${ds}', channel = '${channel}')
SELECT v.user_id, v.page, t.tag
FROM ods.page_views v
LATERAL VIEW OUTER explode(split(v.tags, ',')) t AS tag
WHERE v.dt = '${ds}' AND v.channel = '${channel}';
