-- Each announcement in a span of time whose origin AS is not the one that the same peer gave last, across all daemons.
-- Parameters: archive, from, until.
WITH base AS (
    SELECT daemon AS owner,
           coalesce(max(CASE WHEN time <= parseDateTime64BestEffort({from:String}, 6) THEN time END), min(time)) AS since
    FROM file(concat({archive:String}, '/events/*/*.parquet'), Parquet)
    WHERE event = 'table'
    GROUP BY daemon
), needed AS (
    -- Each file has a twin of its name in `events`. ClickHouse opens no other files than these.
    SELECT _file
    FROM file(concat({archive:String}, '/events/*/*.parquet'), Parquet) JOIN base ON daemon = owner
    WHERE event IN ('table', 'changes') AND time >= since AND time <= parseDateTime64BestEffort({until:String}, 6)
), names AS (
    -- Each run numbers its views anew, so they are compared by their last names.
    SELECT daemon AS namedBy, extract(_file, '[^_]*$') AS namedIn, viewNumber AS named, argMax(view, time) AS name
    FROM file(concat({archive:String}, '/events/*/*.parquet'), Parquet)
    WHERE event = 'view'
    GROUP BY namedBy, namedIn, named
), known AS (
    SELECT daemon, view AS storedName, viewNumber, extract(_file, '[^_]*$') AS run,
           family, rd, prefix, rawKey, peer, peerNumber, pathId, time, seq, op, originAs, asPath
    FROM file(concat({archive:String}, '/tables/*/*.parquet'), Parquet)
    WHERE _file IN (SELECT _file FROM needed)
    UNION ALL
    SELECT daemon, view AS storedName, viewNumber, extract(_file, '[^_]*$') AS run,
           family, rd, prefix, rawKey, peer, peerNumber, pathId, time, seq, op, originAs, asPath
    FROM file(concat({archive:String}, '/changes/*/*.parquet'), Parquet)
    WHERE _file IN (SELECT _file FROM needed)
), viewed AS (
    SELECT *, coalesce(name, storedName) AS view
    FROM known LEFT JOIN names ON daemon = namedBy AND run = namedIn AND viewNumber = named
), compared AS (
    SELECT *, lag(originAs) OVER (
        PARTITION BY daemon, view, family, prefix, rawKey, peer, peerNumber, pathId
        ORDER BY time, seq
    ) AS formerOriginAs
    FROM viewed JOIN base ON daemon = owner
    WHERE op = 'announce' AND time >= since AND time <= parseDateTime64BestEffort({until:String}, 6)
)
SELECT time, daemon, view, family, rd, prefix, peer, formerOriginAs, originAs, asPath
FROM compared
WHERE seq > 0 AND time >= parseDateTime64BestEffort({from:String}, 6) AND originAs <> formerOriginAs
ORDER BY time, daemon, prefix, peer;
