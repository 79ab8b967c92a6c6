"""The values that Claude Code 2.1.358 insists on. It drops a settings file that has another.

These are the keys that `claude doctor` reports when they hold a wrong value. For a key that is
not here, Claude Code either ignores a wrong value or checks more deeply than this table does.
"""

from __future__ import annotations

import json

from hookport.config.record import Record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any


class Kind(Record):
    """What a setting may hold."""

    description: str
    accepts: Callable[[Any], bool]


def _one_of(*choices: str) -> Kind:
    return Kind(" or ".join(map(json.dumps, choices)), lambda value: value in choices)


def _or_null(kind: Kind) -> Kind:
    return Kind(kind.description, lambda value: value is None or kind.accepts(value))


def _is_number(value: Any) -> bool:
    return type(value) in (int, float)


_TEXT = Kind("a string", lambda value: isinstance(value, str))
_BOOLEAN = Kind("true or false", lambda value: isinstance(value, bool))
_OBJECT = Kind("an object", lambda value: isinstance(value, dict))
_LIST = Kind("a list", lambda value: isinstance(value, list))
_TEXTS = Kind("a list of strings", lambda v: _LIST.accepts(v) and all(map(_TEXT.accepts, v)))
_PERMISSION_MODES = (
    "acceptEdits",
    "auto",
    "bypassPermissions",
    "default",
    "dontAsk",
    "manual",
    "plan",
)

# Each kind, with the keys that take it. A dot goes into an object, and `*` is each of its keys.
_KEYS_BY_KIND = {
    _TEXT: """
        $schema advisorModel agent apiKeyHelper attribution.commit attribution.pr
        attributionProject autoMemoryDirectory awsAuthRefresh awsCredentialExport claudeMd
        customHeadersHelper downloadsMirrorUrl fileSuggestion.command gcpAuthRefresh language
        minimumVersion model otelHeadersHelper outputStyle plansDirectory pluginTrustMessage
        prUrlTemplate processWrapper proxyAuthHelper requiredMaximumVersion
        requiredMinimumVersion statusLine.command timeFormat timeZone
    """,
    _BOOLEAN: """
        agentPushNotifEnabled allowAllClaudeAiMcps allowClaudeInChromeWithManagedMcp
        allowNestedModelAccessUnderForceLogin alwaysThinkingEnabled attribution.sessionUrl
        autoCompactEnabled autoDreamEnabled autoMemoryEnabled autoScrollEnabled
        bashEditDiffEnabled disableAllHooks disableReplyCheck emojiCompletionEnabled fastMode
        forceRemoteSettingsRefresh idleCompaction includeCoAuthoredBy includeGitInstructions
        inputNeededNotifEnabled permissions.blockReadsOutsideWorkingDirectories
        permissions.blockWritesOutsideWorkingDirectories permissions.denyInsteadOfPrompting
        permissions.webFetchAllowRulesSkipAsk precomputeCompactionEnabled prefersReducedMotion
        promptSuggestionEnabled respectGitignore respondToBashCommands sandbox.allowAppleEvents
        sandbox.allowManagedExcludedCommandsOnly sandbox.allowNestedUserNamespaces
        sandbox.allowNewRepositories sandbox.allowUnsandboxedCommands
        sandbox.autoAllowBashIfSandboxed sandbox.enableWeakerNestedSandbox
        sandbox.enableWeakerNetworkIsolation sandbox.enabled sandbox.failIfUnavailable
        showClearContextOnPlanAccept showMessageTimestamps showThinkingSummaries showTurnDuration
        spinnerTipsEnabled statusLine.hideVimModeIndicator switchModelsOnFlag
        syntaxHighlightingDisabled terminalProgressBarEnabled terminalTitleFromRename
        todoFeatureEnabled verbose voiceEnabled wheelScrollAccelerationEnabled
        workflowKeywordTriggerEnabled wslInheritsWindowsSettings
    """,
    _or_null(_BOOLEAN): """
        allowManagedHooksOnly allowManagedMcpServersOnly allowManagedPermissionRulesOnly
        autoContinueAtUsageLimit autoUploadSessions channelsEnabled disableAgentView
        disableArtifact disableBundledSkills disableClaudeAiConnectors disableCommandPluginSources
        disableRemoteControl disableSideloadFlags disableSkillShellExecution
        disableWindowsBashCommandSplit disableWorkflows enableAllProjectMcpServers enableArtifact
        enableWorkflows enforceAvailableModels fastModePerSessionOptIn fileCheckpointingEnabled
        isolatePeerMachines remoteControlAtStartup skipAutoPermissionPrompt
        skipDangerousModePermissionPrompt skipWebFetchPreflight syncClaudeAiPlugins
        syncClaudeAiSkills useAutoModeDuringPlan
    """,
    _OBJECT: """
        autoMode enabledPlugins env fileSuggestion modelOverrides permissions pluginConfigs remote
        sandbox sandbox.credentials sandbox.filesystem sandbox.ignoreViolations sandbox.network
        sandbox.ripgrep skillOverrides spinnerVerbs statusLine voice worktree
    """,
    _LIST: "allowedChannelPlugins permissions.allow permissions.ask permissions.deny sshConfigs",
    _or_null(_LIST): "blockedMarketplaces strictKnownMarketplaces",
    _TEXTS: """
        allowedHttpHookUrls availableModels claudeMdExcludes companyAnnouncements
        fallbackModel httpHookAllowedEnvVars
        permissions.additionalDirectories pluginSuggestionMarketplaces sandbox.excludedCommands
        spinnerVerbs.verbs worktree.sparsePaths worktree.symlinkDirectories
    """,
    Kind("a number", _is_number): """
        desktopSessionCleanupPeriodDays skillListingBudgetFraction skillListingMaxDescChars
        statusLine.padding
    """,
    Kind("a number above 0", lambda v: _is_number(v) and v > 0): "cleanupPeriodDays",
    Kind("a number from 0 to 1", lambda v: _is_number(v) and 0 <= v <= 1): "feedbackSurveyRate",
    Kind("true, false or an object", lambda v: isinstance(v, bool | dict)): "attribution",
    Kind("true or false", lambda v: isinstance(v, bool | list)): "enabledPlugins.*",
    Kind("a string or a list", lambda v: isinstance(v, str | list)): """
        disabledMcpjsonServers enabledMcpjsonServers forceLoginOrgUUID
    """,
    _one_of(*_PERMISSION_MODES): "permissions.defaultMode",
    _one_of("append", "replace"): "spinnerVerbs.mode",
    _one_of("bash", "powershell"): "defaultShell",
    _one_of("chat", "transcript"): "defaultView",
    _one_of("command"): "fileSuggestion.type statusLine.type",
    _one_of("default", "fullscreen"): "tui",
    _one_of("disable"): "permissions.disableAutoMode permissions.disableBypassPermissionsMode",
    _one_of("first-wins", "merge"): "managedSourcesBehavior parentSettingsBehavior",
    _one_of("fresh", "head"): "worktree.baseRef",
    _one_of("latest", "stable", "rc"): "autoUpdatesChannel",
    _one_of("transient", "ask"): "daemonColdStart",
    _one_of("unrestricted", "small", "medium", "large"): "workflowSizeGuideline",
    _or_null(_one_of("disable")): "disableAutoMode",
    Kind('"disable"', lambda v: v in (None, True, False, "disable")): "disableDeepLinkRegistration",
    _or_null(_one_of("notify", "quiet", "off")): "feedbackDrafts",
}
KINDS = {
    tuple(key.split(".")): kind for kind, keys in _KEYS_BY_KIND.items() for key in keys.split()
}

# The keys that an object must have. An absent one is reported as null.
_REQUIRED = {
    "fileSuggestion": ("type", "command"),
    "spinnerVerbs": ("mode", "verbs"),
    "statusLine": ("type", "command"),
}


def wrong_values(document: dict[str, Any]) -> Iterator[tuple[tuple[str, ...], Any, str]]:
    """For each invalid setting: its keys, its value, and what it should be."""
    for key, value in document.items():
        settings: dict[tuple[str, ...], Any] = {(key,): value}
        if isinstance(value, dict):
            inner = dict.fromkeys(_REQUIRED.get(key, ())) | value
            settings |= {(key, name): inner[name] for name in inner}
        for keys, setting in settings.items():
            kind = KINDS.get(keys) or KINDS.get((*keys[:-1], "*"))
            if kind and not kind.accepts(setting):
                yield keys, setting, kind.description
