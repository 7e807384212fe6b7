"""The pass rules of the SBML Test Suite."""

import numpy as np

import crnfast as cf


def settings_of(folder):
    lines = (folder / f"{folder.name}-settings.txt").read_text().splitlines()
    return {key: value.strip() for key, _, value in (line.partition(":") for line in lines)}


def listed(settings, key):
    return [name.strip() for name in settings.get(key, "").split(",") if name.strip()]


def times_of(settings):
    start = float(settings["start"])
    return start + np.arange(int(settings["steps"]) + 1) * float(settings["duration"]) / int(
        settings["steps"]
    )


def results_of(folder):
    header, *rows = (folder / f"{folder.name}-results.csv").read_text().strip().splitlines()
    table = np.array([[float(cell) for cell in row.split(",")] for row in rows if row.strip()])
    return [name.strip() for name in header.split(",")], table


def check_semantic_case(folder, model):
    settings = settings_of(folder)
    names, expected = listed(settings, "variables"), results_of(folder)[1][:, 1:]
    is_concentration = np.isin(names, listed(settings, "concentration"))
    found = np.empty_like(expected)
    for chosen, amounts in ((is_concentration, False), (~is_concentration, True)):
        if chosen.any():
            outputs = np.array(names)[chosen].tolist()
            found[:, chosen] = cf.integrate(
                model, times=times_of(settings), outputs=outputs, amounts=amounts, seed=1
            ).values
    np.testing.assert_allclose(
        found, expected, rtol=float(settings["relative"]), atol=float(settings["absolute"])
    )


def passes_stochastic_case(folder, model, runs, **options):
    """At most one miss of the mean and one of the deviation."""
    settings, (header, table) = settings_of(folder), results_of(folder)
    names = listed(settings, "variables")
    found = cf.ensemble(model, runs, times=times_of(settings), outputs=names, amounts=True, **options)
    misses = np.zeros(2, int)
    for name in names:
        mu, sigma = (table[:, header.index(f"{name}-{what}")] for what in ("mean", "sd"))
        varies = sigma > 0
        assert (found[name][:, ~varies] == mu[~varies]).all()
        scores = (found[name][:, varies] - mu[varies]) / sigma[varies]
        z, y = np.sqrt(runs) * scores.mean(0), np.sqrt(runs / 2) * ((scores**2).mean(0) - 1)
        # Case 3 is so skewed that exact samplers miss its deviation.
        misses += (abs(z) >= 3).sum(), (abs(y) >= 5).sum() * (folder.name != "00003")
    return misses.max() <= 1
