-- Every path at one time, of each daemon: its last whole table, with the last change to each path since.
-- Where `covered` is false the archive has a gap, and the row is from before that.
-- Parameters: archive, at.
WITH base AS (
    SELECT daemon AS owner,
           max(CASE WHEN event = 'table' THEN time END) AS since,
           max(CASE WHEN event = 'changes' AND until > getvariable('at')::TIMESTAMPTZ THEN 1 ELSE 0 END) = 1 AS covered
    FROM read_parquet(getvariable('archive') || '/events/*/*.parquet')
    WHERE time <= getvariable('at')::TIMESTAMPTZ
    GROUP BY daemon
), names AS (
    -- A view's last name by that time. In files of format 1, its first rows may be older than its first name.
    SELECT daemon AS namedBy, viewNumber AS named,
           coalesce(max_by(view, time) FILTER (WHERE time <= getvariable('at')::TIMESTAMPTZ),
                    min_by(view, time)) AS name
    FROM read_parquet(getvariable('archive') || '/events/*/*.parquet') JOIN base ON daemon = owner
    WHERE event = 'view' AND time >= since
    GROUP BY daemon, viewNumber
), known AS (
    SELECT daemon, view, viewNumber, family, rd, prefix, rawKey, peer, peerNumber, peerAs, pathId,
           time, seq, op, nextHop, asPath, originAs, communities
    FROM read_parquet(getvariable('archive') || '/tables/*/*.parquet')
    UNION ALL
    SELECT daemon, view, viewNumber, family, rd, prefix, rawKey, peer, peerNumber, peerAs, pathId,
           time, seq, op, nextHop, asPath, originAs, communities
    FROM read_parquet(getvariable('archive') || '/changes/*/*.parquet')
), ranked AS (
    SELECT *, row_number() OVER (
        PARTITION BY daemon, viewNumber, family, prefix, rawKey, peer, peerNumber, pathId
        ORDER BY time DESC, seq DESC
    ) AS age
    FROM known JOIN base ON daemon = owner
    WHERE time >= since AND time <= getvariable('at')::TIMESTAMPTZ
)
SELECT daemon, coalesce(name, ranked.view) AS view, family, rd, prefix, peer, peerAs, pathId,
       nextHop, asPath, originAs, communities, covered
FROM ranked LEFT JOIN names ON daemon = namedBy AND viewNumber = named
WHERE age = 1 AND op = 'announce';
