import json
import re
import shlex

from patsift.desk.web.api.description import EXAMPLE_ID
from patsift.desk.web.api_docs import chinese_descriptions
from patsift.desk.web.guard import Access
from tests.support.desk import EMITTER, client_of
from tests.support.pages import page_of, text_of


def test_refusals_are_chinese_pages_and_json_for_programs(desk):
    client = client_of(desk, Access(password="long enough password"))
    client.headers["Accept-Language"] = "zh-CN"
    answers = [(client.get("/"), 401)]
    assert "Basic" in answers[0][0].headers["WWW-Authenticate"]
    assert client.get("/api/effects").json()["detail"].startswith("Sign in")
    client.auth = ("Li", "long enough password")
    answers += [
        (client.get("/nothing"), 404),
        (client.put("/review"), 405),
        (client.get("/matrix?level=x"), 400),
        (client.get("/?size=x"), 400),
        (client.post("/search", headers={"Origin": "http://other.example"}), 403),
        (client.post("/search", data={"q": "a" * 2**20}), 413),
    ]
    for answer, status in answers:
        cause = text_of(page_of(answer, status), "cause")
        assert re.match(r"[一-鿿]", cause) and not re.search("[a-z]+ [a-z]+", cause), cause


def test_the_reference_gives_sign_in_and_errors_in_chinese(client):
    spec = client.get("/openapi.json").json()
    assert spec["components"]["securitySchemes"]["password"]["scheme"] == "basic"
    symbols, matrix = spec["paths"]["/api/symbols/{id}"]["put"], spec["paths"]["/api/matrix"]["get"]
    assert set(symbols["responses"]) - set(matrix["responses"]) == {"403", "404", "409", "413"}
    operations = [operation for path in spec["paths"].values() for operation in path.values()]
    assert {operation["description"] for operation in operations} <= set(chinese_descriptions())
    page = page_of(client.get("/docs?lang=zh"))
    assert "密码" in text_of(page, "sign-in") and "429 密码" in re.sub(
        r"(\d{3})", r"\1 ", text_of(page, "errors")
    )


def test_every_example_of_the_reference_works(client):
    feature = client.get(f"/api/charts/{EMITTER}").json()["features"][1]
    demo = {EXAMPLE_ID: EMITTER, "US6078916A": "DEMO-201", '"a labyrinth channel"': json.dumps(feature)}
    samples = page_of(client.get("/docs")).xpath("//section[contains(@class, 'operation')]/pre/text()")
    assert len(samples) > 10
    for sample in samples:
        words = [re.sub("|".join(demo), lambda match: demo[match[0]], word) for word in shlex.split(sample)]
        options = {name: words[words.index(name) + 1] for name in ("-X", "-d") if name in words}
        [url] = [word for word in words if word.startswith("http://localhost:8750/")]
        headers = {"Content-Type": "application/json"}
        answer = client.request(options.get("-X", "GET"), url, content=options.get("-d"), headers=headers)
        assert answer.status_code == 200, (sample, answer.text)
