<!-- Makes a BOINC client run getdecics for NumberFields@home. Read docs/boinc.md first. -->
<app_info>
    <app>
        <name>GetDecics</name>
        <user_friendly_name>Get Decic Fields (oxyhalide)</user_friendly_name>
    </app>
    <file_info>
        <name>getdecics</name>
        <executable/>
    </file_info>
    <app_version>
        <app_name>GetDecics</app_name>
        <version_num>400</version_num>
        <api_version>7.20.5</api_version>
        <avg_ncpus>1</avg_ncpus>
        <file_ref>
            <file_name>getdecics</file_name>
            <main_program/>
        </file_ref>
    </app_version>
</app_info>
