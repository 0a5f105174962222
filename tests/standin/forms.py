"""A form, as its reader sees it."""

from . import limits

SELECT, TEXT, LABEL, FILES = 3, 4, 18, 19


class Form:
    def __init__(self, data):
        limits.size("form title", data["title"], 45, least=1)
        limits.size("custom_id", data["custom_id"], 100, least=1)
        limits.size("field list", data["components"], 5, least=1)
        for label in data["components"]:
            limits.require(label["type"] == LABEL, "only labelled fields are supported")
            limits.size("field label", label["label"], 45, least=1)
            limits.size("field description", label.get("description"), 100)
            if label["component"]["type"] == SELECT:
                limits.check_options(label["component"]["options"])
        self.custom_id = data["custom_id"]
        self.fields = {label["component"]["custom_id"]: label["component"] for label in data["components"]}

    @property
    def shown(self):
        """What each field holds when the form opens."""
        return {
            name: next(
                (each["label"] for each in field.get("options", ()) if each.get("default")),
                field.get("value"),
            )
            for name, field in self.fields.items()
        }

    def filled_in(self, values, cdn):
        """Return the data of a submission. A choice is made by the start of its label."""
        assert values.keys() <= self.fields.keys(), f"the form has no {values.keys() - self.fields.keys()}"
        components, attachments = [], {}
        for name, value in (self.shown | values).items():
            field = self.fields[name]
            assert value is not None, f"{name} is required"
            answer = {"type": field["type"], "custom_id": name}
            if field["type"] == TEXT:
                assert len(value) <= field.get("max_length", 4000), f"{value!r} does not fit in {name}"
                answer["value"] = value
            elif field["type"] == SELECT:
                chosen = [each["value"] for each in field["options"] if each["label"].startswith(value)]
                assert chosen, f"{name} does not offer {value!r}"
                answer["values"] = chosen[:1]
            else:
                attachment = value.publish(cdn)
                attachments[attachment["id"]] = attachment
                answer["values"] = [attachment["id"]]
            components.append({"type": LABEL, "component": answer})
        return {
            "custom_id": self.custom_id,
            "components": components,
            "resolved": {"attachments": attachments},
        }
