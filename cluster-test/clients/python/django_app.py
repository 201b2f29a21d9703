"""A Django site with cache sessions on Django's own RedisCache. ../doc.go describes its paths."""

import secrets
import sys

from django.conf import settings
from django.core.servers.basehttp import run
from django.core.wsgi import get_wsgi_application
from django.http import HttpRequest, HttpResponse
from django.urls import path


def login(request: HttpRequest) -> HttpResponse:
    request.session["user"] = "ada"
    request.session.cycle_key()  # as django.contrib.auth.login does
    return HttpResponse(request.session.session_key)


def read(request: HttpRequest) -> HttpResponse:
    return HttpResponse(request.session.get("user", ""))


def write(request: HttpRequest) -> HttpResponse:
    if "user" in request.session:
        request.session["visits"] = request.session.get("visits", 0) + 1
    return read(request)


urlpatterns = [path("login", login), path("read", read), path("write", write)]

if __name__ == "__main__":
    server, port = sys.argv[1:]
    settings.configure(
        ALLOWED_HOSTS=["127.0.0.1"],
        CACHES={"default": {"BACKEND": "django.core.cache.backends.redis.RedisCache", "LOCATION": f"redis://{server}"}},
        MIDDLEWARE=["django.contrib.sessions.middleware.SessionMiddleware"],
        ROOT_URLCONF=__name__,
        SECRET_KEY=secrets.token_hex(),
        SESSION_ENGINE="django.contrib.sessions.backends.cache",
    )
    run("127.0.0.1", int(port), get_wsgi_application(), threading=True)
