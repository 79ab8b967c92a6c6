from hookport import Decision, Policy, PreToolUse, UserPromptSubmit, deny

policy = Policy()


@policy.on(PreToolUse, matcher="Bash")
def no_force_push(event: PreToolUse) -> Decision | None:
    for argv in event.shell_commands():
        if argv[0] == "git" and "push" in argv and {"--force", "-f"} & set(argv):
            return deny("force-pushing is off in this repository")
    return None


@policy.on(UserPromptSubmit)
def no_keys(event: UserPromptSubmit) -> Decision | None:
    return deny("that prompt holds a private key") if "PRIVATE KEY" in event.prompt else None
