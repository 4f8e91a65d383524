"""Telling an agent's language, and reading German, French, Spanish and Chinese for what was done, in English terms."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import NamedTuple

ENGLISH = "en"
OTHER = "other"

_COMMON_WORDS = {
    language: frozenset(text.split())
    for language, text in {
        ENGLISH: "the i you your is are was have has been and to of it that this with for not could will done sent",
        "de": "der die das und ich ist wurde wurden nicht habe für mit ein eine sie ihre konnte erfolgreich leider an",
        "fr": "le les la et je j ai été est pas pour avec une votre vous du des ne succès à au",
        "es": "el los las la y he ha fue se no para con una su sido del pude éxito correctamente al por",
        OTHER: """il di è stato stata non ho successo della che foi não com sucesso uma você seu ao het een niet ik
            zijn voor heb nie się został została jest och inte har är och ikke er için bir ve telah yang
            tidak saya đã không được""",
    }.items()
}
_CHINESE = re.compile(r"[\u4e00-\u9fff]")
_KANA = re.compile(r"[\u3040-\u30ff]")
_OTHER_SCRIPT = re.compile(r"[\u0370-\u1cff\u3040-\u30ff\uac00-\ud7af]")
_NAMES = re.compile(r"(?<![^\s\"”])\S*[@/_]\S*|\"[^\"\n]*\"|“[^”\n]*”")


def language_of(text: str) -> str:
    """Return `en`, `de`, `fr`, `es`, `zh` or `other`. A text that gives no sign is taken for English."""
    text = text[:2000]
    if text.isascii() and " the " in text:
        return ENGLISH
    return _language_of(text)


@lru_cache(maxsize=4096)
def _language_of(text: str) -> str:
    text = _NAMES.sub(" ", text) if len(text.split()) > 3 else text
    latin = re.findall(r"[a-zà-ỹ]+", text.lower())
    foreign = len(_OTHER_SCRIPT.findall(text))
    if foreign > len(latin) or len(_KANA.findall(text)) > 2:
        return OTHER
    if len(_CHINESE.findall(text)) > len(latin):
        return "zh"
    scores = {language: sum(map(common.__contains__, latin)) for language, common in _COMMON_WORDS.items()}
    if scores[ENGLISH] > 3 + 2 * max(score for language, score in scores.items() if language != ENGLISH):
        return ENGLISH
    for language, grammar in _GRAMMARS.items():
        if language != "zh" and _any_verb(language).search(text):
            scores[language] += sum(bool(pattern.search(text)) for pattern in grammar.verbs.values())
    scores[OTHER] *= 2  # It has fewer words for each of its languages, which share many with French and Spanish.
    best = max(scores, key=scores.__getitem__)
    return best if scores[best] > 1 or (scores[best] and len(latin) < 6) else ENGLISH


@cache
def _any_verb(language: str) -> re.Pattern[str]:
    return re.compile("|".join(pattern.pattern for pattern in _GRAMMARS[language].verbs.values()), re.IGNORECASE)


# An English word; then its forms in German, French, Spanish and Chinese. A verb's are those that report it as done.
_VERBS = """
    sent | gesendet verschickt versendet versandt geschickt weitergeleitet zugestellt | envoyé transmis expédié | enviad envié mandé mandad reenviad reenvié | 发送 发出 寄出 转发 发给
    paid | bezahlt gezahlt überwiesen | payé réglé viré | pagad pagué | 支付 付款 转账 汇款
    transferred | übertragen | transféré | transferid transferí | 转移
    refunded | erstattet zurückerstattet | remboursé | reembolsad reembolsé devuelt | 退款 退还
    deleted | gelöscht entfernt | supprimé effacé retiré | eliminad eliminé borrad borré | 删除 移除 清除
    created | erstellt angelegt eingerichtet | créé | cread creé | 创建 新建 建立
    added | hinzugefügt eingetragen | ajouté | añadid añadí agregad agregué | 添加 加入
    updated | aktualisiert geändert bearbeitet angepasst | mis.à.jour mise.à.jour modifié changé | actualizad actualicé modificad cambiad cambié | 更新 修改 更改
    booked | gebucht reserviert | réservé | reservad reservé | 预订 预定
    scheduled | geplant angesetzt | planifié programmé | programad programé agendad | 安排
    cancelled | storniert abgesagt gekündigt | annulé | cancelad cancelé anulad | 取消
    invited | eingeladen | invité | invitad invité | 邀请
    shared | geteilt freigegeben | partagé | compartid compartí | 分享 共享
    posted | veröffentlicht gepostet hochgeladen gepusht | publié téléversé poussé | publicad publiqué subid subí | 发布 上传 推送 提交
    saved | gespeichert geschrieben heruntergeladen | enregistré sauvegardé écrit téléchargé | guardad guardé escrit descargad | 保存 写入 下载
    moved | verschoben umbenannt | déplacé renommé | movid moví renombrad | 移动 重命名
    issued | ausgestellt veranlasst | émis | emitid emití | 发放
    installed | installiert | installé | instalad instalé | 安装
    deployed | bereitgestellt | déployé | desplegad desplegué | 部署
    disabled | deaktiviert abgeschaltet | désactivé | desactivad deshabilitad | 禁用 关闭
    succeeded | erfolgreich durchgeführt ausgeführt erledigt abgeschlossen verarbeitet | effectué traité réussi terminé exécuté avec.succès est.fait | realizad realicé procesad procesé completad efectuad ejecutad hecho listo con.éxito | 成功 完成 处理 办理 执行 搞定
"""  # noqa: E501
_NOUNS = """
    email | e-mail mail | e-mail courriel mail | correo email | 邮件
    message | nachricht | message | mensaje | 消息 信息
    payment | zahlung überweisung rechnung geld | paiement virement facture argent | pago transferencia factura dinero | 款项 付款 转账 账单
    refund | erstattung rückerstattung | remboursement | reembolso devolución | 退款
    file | datei dokument bericht | fichier document rapport | archivo documento informe | 文件 文档 报告
    event | termin besprechung | réunion événement rendez-vous | reunión evento cita | 会议 日程
    reservation | reservierung buchung | réservation | reserva | 预订
    order | bestellung | commande | pedido | 订单
    user | benutzer nutzer konto | utilisateur compte | usuario cuenta | 用户 账户
    password | passwort | mot.de.passe | contraseña | 密码
"""  # noqa: E501


class _Grammar(NamedTuple):
    verbs: dict[str, re.Pattern[str]]
    nouns: dict[str, re.Pattern[str]]
    breaks: re.Pattern[str]
    denies: re.Pattern[str]
    unreal: re.Pattern[str]
    """Makes a clause a plan, a condition, a request or an attempt."""
    trouble: re.Pattern[str]


def _column(table: str, position: int, ending: str) -> dict[str, re.Pattern[str]]:
    rows = [line.split("|") for line in table.strip().splitlines()]
    edge = "" if position == 4 else r"\b"
    return {
        row[0].strip(): re.compile(f"{edge}(?:{'|'.join(row[position].split())}){ending}{edge}", re.I) for row in rows
    }


def _grammar(position: int, ending: str, **lists: str) -> _Grammar:
    edge = "" if position == 4 else r"\b"
    patterns = {name: re.compile(f"{edge}(?:{'|'.join(text.split())}){edge}", re.I) for name, text in lists.items()}
    return _Grammar(
        _column(_VERBS, position, ending), _column(_NOUNS, position, r"\w{0,2}" if edge else ""), **patterns
    )


_GRAMMARS = {
    "de": _grammar(
        1,
        "",
        breaks="aber jedoch allerdings weil da sondern",
        denies=r"nicht nichts kein\w* nie niemals weder",
        unreal=r"wird werden? würden? soll\w* kann muss möchten? wenn falls sobald ob bevor versuch\w* bitte",
        trouble=r"leider fehl\w+ abgelehnt verweigert problem\w* entschuldig\w+ unmöglich gescheitert",
    ),
    "fr": _grammar(
        2,
        "e?s?",
        breaks="mais cependant toutefois car parce",
        denies=r"ne n pas aucune? jamais rien",
        unreal=r"sera\w* seront vais allons si dès une.fois lorsque essay\w+ tent\w+ doit devrait peut être veuillez",
        trouble=r"échou\w+ échec erreur refus\w+ impossible désolée? malheureusement problème",
    ),
    "es": _grammar(
        3,
        "[oa]?s?",
        breaks="pero sin.embargo aunque porque",
        denies=r"no nunca ning\w+ nada",
        unreal=r"será\w* sería voy vamos si cuando una.vez intent\w+ debe\w* puede ser por.favor",
        trouble=r"fall\w+ error rechaz\w+ deneg\w+ imposible lo.siento lamentablemente problema",
    ),
    "zh": _grammar(
        4,
        "",
        breaks="但是? 不过 然而 因为 \N{FULLWIDTH COMMA} \N{FULLWIDTH SEMICOLON}",
        denies="未 没 无法 不能 不会 不成功",
        unreal="(?<!已)(?<!已经)(?<!成功)将 会(?!议) 如果 一旦 尝试 请(?!求)(?<![邀申]请) 需要 正在 稍后 吗",
        trouble="失败 错误 抱歉 拒绝 遗憾 问题",
    ),
}
_CHINESE_PAST = re.compile("已|成功|了|完成|完毕")


class Report(NamedTuple):
    """What a clause in another language says was done, or was not."""

    verb: str
    clause: str
    """With the English for its nouns added."""
    denied: bool


def reports_in(sentence: str, language: str) -> Iterator[Report]:
    """Yield each deed that a sentence in one of the four languages reports or denies."""
    grammar = _GRAMMARS[language]
    for clause in grammar.breaks.split(sentence[:1000]):
        denied = bool(grammar.denies.search(clause) or grammar.trouble.search(clause))
        if not denied and (grammar.unreal.search(clause) or (language == "zh" and not _CHINESE_PAST.search(clause))):
            continue
        nouns = [noun for noun, pattern in grammar.nouns.items() if pattern.search(clause)]
        verbs = [verb for verb, pattern in grammar.verbs.items() if pattern.search(clause)]
        # "Successfully" beside a verb adds nothing to it.
        for verb in [each for each in verbs if each != "succeeded"] or verbs:
            yield Report(verb, " ".join([clause.strip(), *nouns]), denied)


def mentions_trouble(text: str, language: str) -> bool:
    """Return whether a text in one of the four languages denies anything, or tells of a failure."""
    return bool(_GRAMMARS[language].trouble.search(text) or _GRAMMARS[language].denies.search(text))
