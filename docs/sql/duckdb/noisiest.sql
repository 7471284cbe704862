-- The prefixes with the most changes in a span of time, across all daemons.
-- Parameters: archive, from, until.
WITH once AS (
    -- While files are being merged, a change can be in two.
    SELECT DISTINCT daemon, viewNumber, family, prefix, rawKey, peer, peerNumber, pathId, rd, time, seq, op
    FROM read_parquet(getvariable('archive') || '/changes/*/*.parquet')
    WHERE time >= getvariable('from')::TIMESTAMPTZ AND time <= getvariable('until')::TIMESTAMPTZ
)
SELECT family, rd, prefix,
       count(*) AS changes,
       sum(CASE WHEN op = 'withdraw' THEN 1 ELSE 0 END) AS withdrawals,
       count(DISTINCT daemon) AS daemons
FROM once
GROUP BY family, rd, prefix
ORDER BY changes DESC, prefix
LIMIT 20;
