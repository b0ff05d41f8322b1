from django.core.files.uploadedfile import SimpleUploadedFile


def as_form(*files):
    return {"file": [SimpleUploadedFile(name, content) for name, content in files]}


def upload(api, *files):
    """A file is its name and content."""
    return api.post("/api/v1/imports/", as_form(*files), format="multipart")


def imported(api, worker, *files):
    """The id of the run."""
    reply = upload(api, *files)
    assert reply.status_code == 201, reply.content
    worker.finish()
    return reply.json()["run"]
