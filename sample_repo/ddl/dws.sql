-- 汇总层
CREATE TABLE IF NOT EXISTS dws.order_totals (order_id BIGINT, user_id BIGINT, region STRING, campaign_id BIGINT, paid DECIMAL(16, 2), refunded DECIMAL(16, 2))
PARTITIONED BY (dt STRING) STORED AS PARQUET;
CREATE TABLE IF NOT EXISTS dws.region_sales (region STRING, orders BIGINT, paid DECIMAL(16, 2), refunded DECIMAL(16, 2))
PARTITIONED BY (dt STRING) STORED AS PARQUET;
CREATE TABLE IF NOT EXISTS dws.sku_sales (sku STRING, category STRING, quantity BIGINT, sales DECIMAL(16, 2), margin DECIMAL(16, 2))
PARTITIONED BY (dt STRING) STORED AS PARQUET;
CREATE TABLE IF NOT EXISTS dws.user_totals (user_id BIGINT, orders BIGINT, paid DECIMAL(16, 2))
PARTITIONED BY (dt STRING) STORED AS PARQUET;
CREATE TABLE IF NOT EXISTS dws.visits (user_id BIGINT, channel STRING, saw_product INT, saw_cart INT)
PARTITIONED BY (dt STRING) STORED AS PARQUET;
CREATE TABLE IF NOT EXISTS dws.campaign_sales (campaign_id BIGINT, orders BIGINT, paid DECIMAL(16, 2))
PARTITIONED BY (dt STRING) STORED AS PARQUET;
CREATE TABLE IF NOT EXISTS dws.stock_days (sku STRING, on_hand BIGINT, days_left DOUBLE)
PARTITIONED BY (dt STRING) STORED AS PARQUET;
CREATE TABLE IF NOT EXISTS dws.user_segments (user_id BIGINT, segment STRING) STORED AS PARQUET;
CREATE VIEW IF NOT EXISTS dws.net_sales AS SELECT region, orders, paid - refunded AS net, dt FROM dws.region_sales;
