-- A streaming lake table. Run it with: bin/sql-client.sh -f streaming_table.sql
-- For OSS, set the warehouse to oss://BUCKET/PATH, and add fs.oss.endpoint, fs.oss.accessKeyId and fs.oss.accessKeySecret.
CREATE CATALOG lake WITH (
  'type' = 'paimon',
  'metastore' = 'filesystem',
  'warehouse' = '/tmp/forebay/warehouse'
);
USE CATALOG lake;
CREATE DATABASE my_db;

-- No bucket count is given, so buckets are dynamic.
CREATE TABLE my_db.my_tbl (
  dt STRING,
  id BIGINT,
  content STRING,
  PRIMARY KEY (dt, id) NOT ENFORCED
) PARTITIONED BY (dt) WITH (
  'changelog-producer' = 'lookup'
);

SET 'execution.checkpointing.interval' = '10 s';
SET 'table.dml-sync' = 'true';
INSERT INTO my_db.my_tbl VALUES
  ('20240108', 1, 'apple'), ('20240108', 2, 'banana'), ('20240109', 1, 'cat'), ('20240109', 2, 'dog');

-- The consumer runs until it is cancelled, and prints to the TaskManager's standard output.
CREATE TEMPORARY TABLE consumer (dt STRING, id BIGINT, content STRING) WITH ('connector' = 'print');
SET 'table.dml-sync' = 'false';
INSERT INTO consumer SELECT * FROM my_db.my_tbl;

SET 'table.dml-sync' = 'true';
INSERT INTO my_db.my_tbl VALUES ('20240108', 1, 'hello'), ('20240109', 2, 'world');

SET 'execution.runtime-mode' = 'batch';
SET 'sql-client.execution.result-mode' = 'tableau';
SELECT * FROM my_db.my_tbl ORDER BY dt, id;

-- Once the consumer is cancelled, DROP DATABASE my_db CASCADE deletes the files. DROP CATALOG deletes none.
