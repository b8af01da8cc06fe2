-- Generated rows for one data day, so that a night can run on a local Spark.
INSERT OVERWRITE TABLE ods.users PARTITION (dt = '${ds}')
VALUES (1, 'north', 'gold', '2025-01-05'), (2, 'south', 'basic', '2025-06-10'), (3, 'north', 'basic', '2026-01-20');
INSERT OVERWRITE TABLE ods.products PARTITION (dt = '${ds}')
VALUES ('tea', '龙井茶', 'drinks', 20), ('pot', '紫砂壶', 'ware', 90), ('cup', '茶杯', 'ware', 5);
INSERT OVERWRITE TABLE ods.orders PARTITION (dt = '${ds}')
VALUES (10, 1, 'paid', 7, '192.0.2.1'), (11, 2, 'paid', 7, '192.0.2.2'), (12, 3, 'paid', 8, '192.0.2.3'), (13, 3, 'test', 8, '192.0.2.3');
INSERT OVERWRITE TABLE ods.order_items PARTITION (dt = '${ds}')
VALUES (10, 'tea', 2, 50), (10, 'pot', 1, 200), (11, 'cup', 4, 15), (12, 'tea', 1, 50);
INSERT OVERWRITE TABLE ods.payments PARTITION (dt = '${ds}')
VALUES (1, 10, 250, 'card'), (2, 10, 50, 'voucher'), (3, 11, 60, 'wallet'), (4, 12, 50, 'card');
INSERT OVERWRITE TABLE ods.refunds PARTITION (dt = '${ds}') VALUES (1, 11, 15, 'broken');
INSERT OVERWRITE TABLE ods.stock PARTITION (dt = '${ds}')
VALUES ('tea', 'east', 1), ('tea', 'west', 1), ('pot', 'east', 40), ('cup', 'east', 400);
INSERT OVERWRITE TABLE ods.page_views PARTITION (dt = '${ds}')
VALUES (1, 'app', 'product', 'tea,gift'), (1, 'app', 'cart', ''), (2, 'web', 'product', 'cup'), (4, 'web', 'home', '');
INSERT OVERWRITE TABLE vendor.ip_risk PARTITION (dt = '${ds}') VALUES ('192.0.2.1', '北京', 0.1), ('192.0.2.2', '广州', 0.9);
INSERT OVERWRITE TABLE vendor.ad_spend PARTITION (dt = '${ds}') VALUES (7, 'search', 100), (7, 'video', 20), (8, 'search', 100);
