"""The interactive manual at /docs."""

from fastapi import APIRouter
from fastapi.responses import HTMLResponse

router = APIRouter(include_in_schema=False)

# Its addresses are relative, so that it works under whatever prefix a proxy gives it.
PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>mvcars</title>
<link rel="stylesheet" href="static/swagger-ui.css">
<link rel="icon" href="static/favicon.png">
<div id="manual"></div>
<script src="static/swagger-ui-bundle.js"></script>
<script>
// Swagger UI would fill each field of a form with a made-up value, and send it. It asks for such a value
// with no media type. Here every field starts empty, and an empty one is left out.
const emptyForms = () => ({
  components: { ParameterIncludeEmpty: () => null },
  afterLoad() {
    const sample = this.fn.getSampleSchema;
    this.fn.getSampleSchema = (schema, mediaType, ...rest) =>
      mediaType !== false ? sample(schema, mediaType, ...rest) : schema.get("type") === "array" ? [] : "";
  },
});
SwaggerUIBundle({
  url: "openapi.json", dom_id: "#manual", deepLinking: true, validatorUrl: null, plugins: [emptyForms],
});
</script>
</html>
"""


@router.get("/docs")
async def manual() -> HTMLResponse:
    return HTMLResponse(PAGE)
