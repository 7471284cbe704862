-- Every path at one time, of each daemon: its last whole table, with the last change to each path since.
-- Where `covered` is false the archive lacks changes since that table. `viewState` is the state that the view had.
-- So a row is what the router had only if it is covered and `synced`.
-- Parameters: archive, at.
WITH base AS (
    SELECT daemon AS owner,
           max(CASE WHEN event = 'table' THEN time END) AS since
    FROM file(concat({archive:String}, '/events/*/*.parquet'), Parquet)
    WHERE time <= parseDateTime64BestEffort({at:String}, 6)
    GROUP BY daemon
), spans AS (
    -- Each file of changes, and whether the files before it leave a hole. Merged files overlap their parts.
    SELECT daemon AS spanned, until,
           time > coalesce(max(until) OVER (
               PARTITION BY daemon ORDER BY time ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
           ), since) AS followsHole
    FROM file(concat({archive:String}, '/events/*/*.parquet'), Parquet) JOIN base ON daemon = owner
    WHERE event = 'changes' AND time >= since AND time <= parseDateTime64BestEffort({at:String}, 6)
), cover AS (
    SELECT spanned, max(until) > parseDateTime64BestEffort({at:String}, 6) AND NOT max(followsHole) AS isCovered
    FROM spans
    GROUP BY spanned
), needed AS (
    -- Each file has a twin of its name in `events`. ClickHouse opens no other files than these.
    SELECT _file
    FROM file(concat({archive:String}, '/events/*/*.parquet'), Parquet) JOIN base ON daemon = owner
    WHERE event IN ('table', 'changes') AND time >= since AND time <= parseDateTime64BestEffort({at:String}, 6)
), names AS (
    -- A view's last name and state by that time. In files of format 1, its first rows may be older than its first name.
    SELECT daemon AS namedBy, viewNumber AS named,
           coalesce(argMaxIf(view, time, time <= parseDateTime64BestEffort({at:String}, 6)),
                    argMin(view, time)) AS name,
           argMaxIf(state, (time, state <> 'synced'), time <= parseDateTime64BestEffort({at:String}, 6)) AS viewState
    FROM file(concat({archive:String}, '/events/*/*.parquet'), Parquet) JOIN base ON daemon = owner
    WHERE event = 'view' AND time >= since
    GROUP BY daemon, viewNumber
), known AS (
    SELECT daemon, view, viewNumber, family, rd, prefix, rawKey, peer, peerNumber, peerAs, pathId,
           time, seq, op, nextHop, asPath, originAs, communities
    FROM file(concat({archive:String}, '/tables/*/*.parquet'), Parquet)
    WHERE _file IN (SELECT _file FROM needed)
    UNION ALL
    SELECT daemon, view, viewNumber, family, rd, prefix, rawKey, peer, peerNumber, peerAs, pathId,
           time, seq, op, nextHop, asPath, originAs, communities
    FROM file(concat({archive:String}, '/changes/*/*.parquet'), Parquet)
    WHERE _file IN (SELECT _file FROM needed)
), ranked AS (
    SELECT *, row_number() OVER (
        PARTITION BY daemon, viewNumber, family, prefix, rawKey, peer, peerNumber, pathId
        ORDER BY time DESC, seq DESC
    ) AS age
    FROM known JOIN base ON daemon = owner
    WHERE time >= since AND time <= parseDateTime64BestEffort({at:String}, 6)
)
SELECT daemon, coalesce(name, ranked.view) AS view, family, rd, prefix, peer, peerAs, pathId,
       nextHop, asPath, originAs, communities, toBool(coalesce(isCovered, false)) AS covered, viewState
FROM ranked LEFT JOIN names ON daemon = namedBy AND viewNumber = named
            LEFT JOIN cover ON daemon = spanned
WHERE age = 1 AND op = 'announce'
  AND (SELECT throwIf(count(since) = 0, 'the archive has no table of that time') FROM base) = 0;
