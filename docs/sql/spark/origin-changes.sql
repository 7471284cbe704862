-- Each announcement in a span of time whose origin AS is not the one that the same peer gave last, across all daemons.
-- Parameters: archive, from, until.
WITH base AS (
    SELECT daemon AS owner,
           coalesce(max(CASE WHEN time <= TIMESTAMP '${from}' THEN time END), min(time)) AS since
    FROM parquet.`${archive}/events/*/*.parquet`
    WHERE event = 'table'
    GROUP BY daemon
), known AS (
    SELECT daemon, view, viewNumber, family, rd, prefix, rawKey, peer, peerNumber, pathId, time, seq, op, originAs, asPath
    FROM parquet.`${archive}/tables/*/*.parquet`
    UNION ALL
    SELECT daemon, view, viewNumber, family, rd, prefix, rawKey, peer, peerNumber, pathId, time, seq, op, originAs, asPath
    FROM parquet.`${archive}/changes/*/*.parquet`
), compared AS (
    SELECT *, lag(originAs) OVER (
        PARTITION BY daemon, viewNumber, family, prefix, rawKey, peer, peerNumber, pathId
        ORDER BY time, seq
    ) AS formerOriginAs
    FROM known JOIN base ON daemon = owner
    WHERE op = 'announce' AND time >= since AND time <= TIMESTAMP '${until}'
)
SELECT time, daemon, view, family, rd, prefix, peer, formerOriginAs, originAs, asPath
FROM compared
WHERE seq > 0 AND time >= TIMESTAMP '${from}' AND originAs <> formerOriginAs
ORDER BY time, daemon, prefix, peer;
