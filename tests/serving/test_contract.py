import subprocess
import sys


def test_schemathesis_finds_no_server_error_or_undocumented_reply(url, tmp_path):
    (tmp_path / "schemathesis.toml").write_text('[parameters]\n"path.name" = "toxicity"\n')
    checks = "not_a_server_error,status_code_conformance,response_schema_conformance"
    options = f"--checks {checks} --max-examples 15 --seed 0 --phases examples,fuzzing"
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{url}/openapi.json"]
    command += [*options.split(), "--suppress-health-check", "all", "--request-timeout", "120"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8")
    assert run.returncode == 0, run.stdout + run.stderr
    assert "Tested: 17" in run.stdout
