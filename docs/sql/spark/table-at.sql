-- Every path at one time, of each daemon: its last whole table, with the last change to each path since.
-- Where `covered` is false the archive lacks changes since that table. `viewState` is the state that the view had.
-- So a row is what the router had only if it is covered and `synced`.
-- Parameters: archive, at.
WITH base AS (
    SELECT daemon AS owner,
           max(CASE WHEN event = 'table' THEN time END) AS since
    FROM parquet.`${archive}/events/*/*.parquet`
    WHERE time <= TIMESTAMP '${at}'
    GROUP BY daemon
), spans AS (
    -- Each file of changes, and whether the files before it leave a hole. Merged files overlap their parts.
    SELECT daemon AS spanned, until,
           time > coalesce(max(until) OVER (
               PARTITION BY daemon ORDER BY time ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
           ), since) AS followsHole
    FROM parquet.`${archive}/events/*/*.parquet` JOIN base ON daemon = owner
    WHERE event = 'changes' AND time >= since AND time <= TIMESTAMP '${at}'
), cover AS (
    SELECT spanned, max(until) > TIMESTAMP '${at}' AND NOT max(followsHole) AS isCovered
    FROM spans
    GROUP BY spanned
), names AS (
    -- A view's last name and state by that time. In files of format 1, its first rows may be older than its first name.
    SELECT daemon AS namedBy, viewNumber AS named,
           coalesce(max_by(view, time) FILTER (WHERE time <= TIMESTAMP '${at}'),
                    min_by(view, time)) AS name,
           max_by(state, (time, state <> 'synced')) FILTER (WHERE time <= TIMESTAMP '${at}') AS viewState
    FROM parquet.`${archive}/events/*/*.parquet` JOIN base ON daemon = owner
    WHERE event = 'view' AND time >= since
    GROUP BY daemon, viewNumber
), known AS (
    SELECT daemon, view, viewNumber, family, rd, prefix, rawKey, peer, peerNumber, peerAs, pathId,
           time, seq, op, nextHop, asPath, originAs, communities
    FROM parquet.`${archive}/tables/*/*.parquet`
    UNION ALL
    SELECT daemon, view, viewNumber, family, rd, prefix, rawKey, peer, peerNumber, peerAs, pathId,
           time, seq, op, nextHop, asPath, originAs, communities
    FROM parquet.`${archive}/changes/*/*.parquet`
), ranked AS (
    SELECT *, row_number() OVER (
        PARTITION BY daemon, viewNumber, family, prefix, rawKey, peer, peerNumber, pathId
        ORDER BY time DESC, seq DESC
    ) AS age
    FROM known JOIN base ON daemon = owner
    WHERE time >= since AND time <= TIMESTAMP '${at}'
)
SELECT daemon, coalesce(name, ranked.view) AS view, family, rd, prefix, peer, peerAs, pathId,
       nextHop, asPath, originAs, communities, coalesce(isCovered, false) AS covered, viewState
FROM ranked LEFT JOIN names ON daemon = namedBy AND viewNumber = named
            LEFT JOIN cover ON daemon = spanned
WHERE age = 1 AND op = 'announce'
UNION ALL
SELECT CASE WHEN count(since) = 0 THEN raise_error('the archive has no table of that time') END,
       NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL
FROM base
HAVING count(since) = 0;
