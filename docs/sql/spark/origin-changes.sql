-- Each announcement in a span of time whose origin AS is not the one that the same peer gave last, across all daemons.
-- Parameters: archive, from, until.
WITH base AS (
    SELECT daemon AS owner,
           coalesce(max(CASE WHEN time <= TIMESTAMP '${from}' THEN time END), min(time)) AS since
    FROM parquet.`${archive}/events/*/*.parquet`
    WHERE event = 'table'
    GROUP BY daemon
), names AS (
    -- Each run numbers its views anew, so they are compared by their last names.
    SELECT daemon AS namedBy, regexp_extract(_metadata.file_name, '[^_]*$', 0) AS namedIn, viewNumber AS named, max_by(view, time) AS name
    FROM parquet.`${archive}/events/*/*.parquet`
    WHERE event = 'view'
    GROUP BY namedBy, namedIn, named
), known AS (
    SELECT daemon, view AS storedName, viewNumber, regexp_extract(_metadata.file_name, '[^_]*$', 0) AS run,
           family, rd, prefix, rawKey, peer, peerNumber, pathId, time, seq, op, originAs, asPath
    FROM parquet.`${archive}/tables/*/*.parquet`
    UNION ALL
    SELECT daemon, view AS storedName, viewNumber, regexp_extract(_metadata.file_name, '[^_]*$', 0) AS run,
           family, rd, prefix, rawKey, peer, peerNumber, pathId, time, seq, op, originAs, asPath
    FROM parquet.`${archive}/changes/*/*.parquet`
), viewed AS (
    SELECT *, coalesce(name, storedName) AS view
    FROM known LEFT JOIN names ON daemon = namedBy AND run = namedIn AND viewNumber = named
), compared AS (
    SELECT *, lag(originAs) OVER (
        PARTITION BY daemon, view, family, prefix, rawKey, peer, peerNumber, pathId
        ORDER BY time, seq
    ) AS formerOriginAs
    FROM viewed JOIN base ON daemon = owner
    WHERE op = 'announce' AND time >= since AND time <= TIMESTAMP '${until}'
)
SELECT time, daemon, view, family, rd, prefix, peer, formerOriginAs, originAs, asPath
FROM compared
WHERE seq > 0 AND time >= TIMESTAMP '${from}' AND originAs <> formerOriginAs
ORDER BY time, daemon, prefix, peer;
