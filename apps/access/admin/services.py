"""The bases of admin pages whose rows change through services alone."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import NoReverseMatch, URLPattern, path, reverse
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _
from unfold.decorators import display

from apps.access import roles
from apps.access.admin.edits import digest_of
from apps.access.admin.forms import Form
from apps.access.admin.outcomes import Outcome, report
from apps.access.admin.scoped import ScopedAdmin
from apps.access.roles import Role
from apps.access.tags import honours_tag, is_honoured_by
from apps.core.problems import Changed

# A sentence, and its tone: "ok", "info", "warn" or "bad".
Note = tuple[Any, str]


@dataclass(frozen=True)
class Dialog:
    """A page that asks before it calls a service."""

    title: Any
    text: Any
    # Given `actor` and the form's values, calls the service. It may return an Outcome, or a URL.
    act: Callable[..., object]
    form: Form | None = None
    # Given the form's values, says what would happen. It is shown before `act` is offered.
    preview: Callable[..., Sequence[Note]] | None = None
    is_dangerous: bool = False
    # Why there is nothing to do, if so. It is said in place of calling `act`.
    needless: Any = ""
    # By default the object's page, or else the list.
    back: str = ""
    # The button of a dialog that leads to a further step, and so announces nothing as done.
    next_step: Any = ""
    # What `text` speaks of, such as a version. If it changes while the page is open, nothing acts.
    about: object = None

    def run(self, **values: Any) -> Outcome:
        if self.needless:
            return Outcome.of_one(False, self.needless)
        result = self.act(**values)
        if isinstance(result, Outcome):
            return result
        return Outcome(url=result if isinstance(result, str) else "")


View = Callable[..., HttpResponseBase | Dialog]


class ServiceAdmin(ScopedAdmin):
    """The services write the history that Django's log would."""

    actions = None
    forbidden = ["delete"]
    show_full_result_count = False

    def route(self, pattern: str, view: View, name: str, role: Role = Role.OPERATOR) -> URLPattern:
        """A page for those with `role`. It gets the object that its first parameter names."""

        def page(request: HttpRequest, **parameters: Any) -> Any:
            if parameters:
                key, *others = parameters.values()
                try:
                    obj = self.object_or_404(request, key, role)
                    found = view(request, obj, *others)
                except Http404:
                    if "about" not in request.POST:  # which every dialog sends
                        raise
                    text = _("It is gone since you opened the page, so nothing was done.")
                    self.message_user(request, text, "warning")
                    return redirect(self.url("changelist"))
            elif self.has_role(request, role):
                key, obj, found = None, None, view(request)
            else:
                raise PermissionDenied
            return self._ask(request, found, key, obj) if isinstance(found, Dialog) else found

        if is_honoured_by(view):
            honours_tag(page)
        guarded: Callable[..., HttpResponse] = self.admin_site.admin_view(page)
        return path(pattern, guarded, name=self._url_name(name))

    def routes(self, prefix: str, *views: View) -> list[URLPattern]:
        """Pages for operators, each under the name of its function."""
        return [self.route(f"{prefix}{view.__name__}/", view, view.__name__) for view in views]

    def list_route(self, view: View | None = None) -> URLPattern:
        return self.route("", view or self.changelist_view, "changelist", self.view_role)

    def url(self, name: str, *args: object) -> str:
        return reverse(f"admin:{self._url_name(name)}", args=args)

    def name_of(self, obj: Any) -> str:
        return str(obj)

    def render(self, request: HttpRequest, template: str, **context: Any) -> HttpResponse:
        request.current_app = self.admin_site.name
        shared = {"opts": self.opts, "may_operate": self.has_role(request, Role.OPERATOR)}
        names = [f"{folder}/{template}.html" for folder in (self.opts.app_label, "admin")]
        return TemplateResponse(
            request, names, self.admin_site.each_context(request) | shared | context
        )

    def _url_name(self, name: str) -> str:
        return f"{self.opts.app_label}_{self.opts.model_name}_{name}"

    def _ask(self, request: HttpRequest, dialog: Dialog, key: object, obj: Any) -> HttpResponse:
        form = Form(request) if dialog.form is None else dialog.form
        back = dialog.back or self._page_of(key)
        notes: Sequence[Note] = ()
        previewed, about = "", digest_of(dialog.about)
        if form.is_valid():
            # What is confirmed must be what was previewed.
            values = repr([field.data for field in form])
            with form.catching():
                if request.POST.get("about", about) != about:
                    raise Changed
                if dialog.preview and request.POST.get("previewed") != values:
                    notes, previewed = dialog.preview(**form.cleaned_data), values
                else:
                    outcome = dialog.run(actor=roles.actor(request), **form.cleaned_data)
                    if not dialog.next_step:
                        report(request, dialog.title, outcome)
                    return outcome.page or redirect(outcome.url or back)
        context = {"form": form, "notes": notes, "previewed": previewed, "back": back}
        context |= {"about": about, "subject": obj and self.name_of(obj)}
        context["is_to_preview"] = bool(dialog.preview) and not previewed
        return self.render(request, "dialog", title=dialog.title, dialog=dialog, **context)

    def _page_of(self, key: object) -> str:
        try:
            return self.url("change", key) if key is not None else self.url("changelist")
        except NoReverseMatch:
            return self.url("changelist")


class RuleAdmin(ServiceAdmin):
    """A list of rules that are added and removed, and never edited."""

    list_display_links = None
    forbidden = ["change", "delete"]
    remove_label = _("Remove")
    add: Callable[..., Dialog]
    remove: Callable[..., Dialog]

    def get_urls(self) -> list[URLPattern]:
        add = self.route("add/", self.add, "add")
        return [self.list_route(), add, *self.routes("<int:object_id>/", self.remove)]

    def get_list_display(self, request: HttpRequest) -> list[Any]:
        @display(description=_("action"))
        def remove(obj: Any) -> str:
            if not self.has_role(request, Role.OPERATOR, obj):
                return ""
            url = self.url("remove", obj.pk)
            return format_html('<a class="sb-link" href="{}">{}</a>', url, self.remove_label)

        return [*self.list_display, remove]
