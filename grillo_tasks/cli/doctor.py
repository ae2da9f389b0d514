"""`grillo doctor`."""

from dataclasses import asdict

import typer

from grillo_tasks.cli.common import AsJson, find_store, say, show
from grillo_tasks.operations.doctor import examine


def doctor(as_json: AsJson = False) -> None:
    """Check every setting and connection, and say how to mend each fault. It makes one small model call."""
    findings = []
    for finding in examine(find_store):
        findings.append(finding)
        if not as_json:
            status = finding.status.upper() if finding.status == "fault" or finding.costly else finding.status
            say(f"{status:<8}{finding.check:<20}{finding.detail}")
    faults = sum(finding.status == "fault" for finding in findings)
    report = {"ok": not faults, "checks": [asdict(finding) for finding in findings]}
    notes = sum(finding.costly for finding in findings)
    to_read = f", {'and' if faults else 'but'} {notes} NOTE{'s' * (notes != 1)} with a cost" if notes else ""
    show(report, as_json, lambda _: say(f"\n{faults or 'No'} fault{'s' * (faults != 1)}{to_read}."))
    if faults:
        raise typer.Exit(1)
