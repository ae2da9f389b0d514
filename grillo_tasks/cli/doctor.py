"""`grillo doctor`."""

from dataclasses import asdict

import typer

from grillo_tasks.cli.common import AsJson, find_store, say, show
from grillo_tasks.operations.doctor import examine
from grillo_tasks.text.counting import some


def doctor(as_json: AsJson = False) -> None:
    """Check every setting and connection, and say how to mend each fault. It makes one small call to each model."""
    findings = []
    for finding in examine(find_store):
        findings.append(finding)
        if not as_json:
            status = finding.status.upper() if finding.status == "fault" or finding.costly else finding.status
            say(f"{status:<8}{finding.check:<20}{finding.detail}")
    faults = sum(finding.status == "fault" for finding in findings)
    report = {"ok": not faults, "checks": [asdict(finding) for finding in findings]}
    notes = sum(finding.costly for finding in findings)
    to_read = f", {'and' if faults else 'but'} {some(notes, 'NOTE')} with a cost" if notes else ""
    show(report, as_json, lambda _: say(f"\n{some(faults, 'fault') if faults else 'No faults'}{to_read}."))
    if faults:
        raise typer.Exit(1)
