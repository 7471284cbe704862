"""The plot of time and memory against the size of the table."""

Point = tuple[int, float, float]


def panel(left: int, title: str, unit: str, points: list[tuple[int, float]]) -> str:
    widest, highest = max(x for x, _ in points), max(y for _, y in points)
    places = [(left + 30 + 270 * x / widest, 200 - 150 * y / highest) for x, y in points]
    parts = [f'<text x="{left + 165}" y="20" font-weight="bold">{title}</text>']
    parts.append(f'<path d="M{left + 30} 35V200h285" fill="none" stroke="#888"/>')
    parts.append(f'<polyline points="{" ".join(f"{x:.0f},{y:.0f}" for x, y in places)}" fill="none" stroke="#16c"/>')
    for (x, y), (millions, value) in zip(places, points, strict=True):
        parts.append(
            f'<circle cx="{x:.0f}" cy="{y:.0f}" r="3" fill="#16c"/><text x="{x:.0f}" y="216">{millions}M</text>'
        )
        parts.append(f'<text x="{x + 4:.0f}" y="{y - 12:.0f}">{value:.3g} {unit}</text>')
    return "\n".join([*parts, f'<text x="{left + 165}" y="236">paths</text>'])


def scale(points: list[Point]) -> str:
    """From each table's millions of paths, seconds and megabytes."""
    head = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 700 245" font-family="sans-serif" font-size="12"'
    time = panel(0, "Detail dump", "s", [(size, seconds) for size, seconds, _ in points])
    memory = panel(350, "Resident memory", "MB", [(size, resident) for size, _, resident in points])
    return f'{head} text-anchor="middle">\n<rect width="700" height="245" fill="#fff"/>\n{time}\n{memory}\n</svg>\n'
